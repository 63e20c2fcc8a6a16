// Copies the batch's rows into the workspace, standardised and clipped.
// `scaling` holds a vector of means, then one of inverse deviations, for each sixteen columns.

typedef struct { int operation, to, pitch, width; } Gather;

static void gather(Batch batch, Gather step) {
    EACH_SHARED(row, batch, batch.rows) {
        global const float *from = batch.inputs + (long)batch.picks[row] * batch.stride;
        for (int v = 0; v < blocks_of(step.width, LANES); v++) {
            const float16 value = (vload16(v, from) - vload16(2 * v, batch.scaling)) * vload16(2 * v + 1, batch.scaling);
            vstore16(clamp(value, -INPUT_LIMIT, INPUT_LIMIT), v, batch.work + step.to + row * step.pitch);
        }
    }
}

// A dense layer: y = activate(x W + b), its gradient for x, and its Adam step.
//
//   parameters[weights + panel * depth * PANEL + input * PANEL + lane] = W[input][panel * PANEL + lane]
//
// A panel is `depth` rows deep: the inputs, padded to whole vectors, and last the bias. The gradient of a layer's
// output always refers to the value before its activation.

typedef struct {
    int operation, weights, depth;
    int x, x_pitch, inputs, x_activation, x_gradient;
    int y, y_pitch, outputs, y_activation, y_gradient;
    int by_output, by_output_pitch;  // y's gradient, transposed
} Dense;

static void dense_forward(Batch batch, Dense step) {
    const int row_tiles = blocks_of(batch.rows, TILE_ROWS);
    EACH_SHARED(index, batch, row_tiles * blocks_of(step.outputs, PANEL)) {
        const int row = index % row_tiles * TILE_ROWS, output = index / row_tiles * PANEL;
        global const float *panel = batch.parameters + step.weights + output * step.depth;
        Tile sums;
        EACH_ROW(r) EACH_VECTOR(v) sums[r][v] = vload16(v, panel + (step.depth - 1) * PANEL);
        add_block_product(sums, batch.work + step.x + row * step.x_pitch, step.x_pitch, 1, panel, PANEL, step.inputs);
        global float *y = batch.work + step.y + row * step.y_pitch + output;
        EACH_ROW(r) EACH_VECTOR(v) vstore16(sums[r][v], v, y + r * step.y_pitch);
        for (int r = 0; r < TILE_ROWS; r++)
            EACH_VECTOR(v) vstore16(activate(step.y_activation, vload16(v, y + r * step.y_pitch)), v, y + r * step.y_pitch);
    }
}

// Lanes run along the batch here, so that W is read as it lies; each finished block is turned back into rows.
static void dense_backward(Batch batch, Dense step) {
    const int row_panels = blocks_of(batch.rows, PANEL);
    EACH_SHARED(index, batch, row_panels * blocks_of(step.inputs, LANES)) {
        const int row = index % row_panels * PANEL, input = index / row_panels * LANES;
        float16 blocks[TILE_VECTORS][LANES];
        for (int first = 0; first < LANES; first += TILE_ROWS) {
            Tile sums;
            clear_tile(sums);
            for (int output = 0; output < step.outputs; output += PANEL)
                add_block_product(sums, batch.parameters + step.weights + output * step.depth + (input + first) * PANEL, PANEL, 1,
                                  batch.work + step.by_output + output * step.by_output_pitch + row, step.by_output_pitch,
                                  min(PANEL, step.outputs - output));
            EACH_ROW(r) EACH_VECTOR(v) blocks[v][first + r] = sums[r][v];
        }
        for (int v = 0; v < TILE_VECTORS; v++) {
            transpose_block(blocks[v]);
            for (int r = 0; r < LANES; r++) {
                global float *at = batch.work + (row + v * LANES + r) * step.x_pitch + input;
                vstore16(blocks[v][r] * slope(step.x_activation, vload16(0, at + step.x)), 0, at + step.x_gradient);
            }
        }
    }
}

// The gradient of W never leaves the tile: Adam is applied on the spot. Each panel's last tile is its bias.
static void dense_update(Batch batch, Dense step) {
    const int tiles = blocks_of(step.inputs, TILE_ROWS) + 1;
    EACH_SHARED(index, batch, tiles * blocks_of(step.outputs, PANEL)) {
        const int input = index % tiles * TILE_ROWS, output = index / tiles * PANEL;
        const int panel = step.weights + output * step.depth;
        global const float *gradient = batch.work + step.y_gradient + output;
        if (input < step.inputs) {
            Tile sums;
            clear_tile(sums);
            add_block_product(sums, batch.work + step.x + input, 1, step.x_pitch, gradient, step.y_pitch, batch.rows);
            EACH_ROW(r) EACH_VECTOR(v) adam(batch, panel + (input + r) * PANEL + v * LANES, sums[r][v], batch.kept);
        } else {
            EACH_VECTOR(v) {
                float16 sum = 0;
                for (int row = 0; row < batch.rows; row++) sum += vload16(v, gradient + row * step.y_pitch);
                adam(batch, panel + (step.depth - 1) * PANEL + v * LANES, sum, 1);
            }
        }
    }
}

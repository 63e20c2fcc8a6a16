// to[column][row] = from[row][column], in blocks of 16 x 16.

typedef struct { int operation, from, pitch, width, to, to_pitch; } Transpose;

// Four rounds of dealing lanes into even and odd exchange the four bits of row and column.
INLINE void transpose_block(float16 block[LANES]) {
    _Pragma("unroll") for (int round = 0; round < 4; round++) {
        float16 dealt[LANES];
        _Pragma("unroll") for (int pair = 0; pair < LANES / 2; pair++) {
            dealt[pair] = (float16)(block[2 * pair].even, block[2 * pair + 1].even);
            dealt[pair + LANES / 2] = (float16)(block[2 * pair].odd, block[2 * pair + 1].odd);
        }
        _Pragma("unroll") for (int row = 0; row < LANES; row++) block[row] = dealt[row];
    }
}

static void transpose(Batch batch, Transpose step) {
    const int row_blocks = blocks_of(batch.rows, LANES);
    EACH_SHARED(index, batch, row_blocks * blocks_of(step.width, LANES)) {
        const int row = index % row_blocks * LANES, column = index / row_blocks * LANES;
        float16 block[LANES];
        _Pragma("unroll") for (int r = 0; r < LANES; r++)
            block[r] = vload16(0, batch.work + step.from + (row + r) * step.pitch + column);
        transpose_block(block);
        _Pragma("unroll") for (int c = 0; c < LANES; c++)
            vstore16(block[c], 0, batch.work + step.to + (column + c) * step.to_pitch + row);
    }
}

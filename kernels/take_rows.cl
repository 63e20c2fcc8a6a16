// to[row][to_column ...] = from[picks[row]], or from[row] when `picks` is null. One work-item per chunk of rows.

KERNEL void take_rows(global const float *from, int width, int stride, global const int *picks,
                      global float *to, int count, int to_stride, int to_column) {
    const int start = get_global_id(0) * CHUNK;
    for (long row = start; row < min(start + CHUNK, count); row++) {
        global const float *values = from + (picks ? picks[row] : row) * stride;
        for (int column = 0; column < width; column += LANES)
            store_first(vload16(0, values + column), to + row * to_stride + to_column + column, width - column);
    }
}

// Centres are kept twice: as plain rows, and in panels of sixteen (a "group") for the product core.
//
//   panels[group][column][lane] = centres[group * 16 + lane][column]
//
// |x - c|^2 = |x|^2 + |c|^2 - 2 x.c, so one tile gives the distances from TILE_ROWS rows to a group.

INLINE void pack_centre(global const float *centre, int width, int index, global float *panels, global float *norms) {
    global float *lane = panels + (long)(index / LANES) * width * LANES + index % LANES;
    for (int column = 0; column < width; column++) lane[column * LANES] = centre[column];
    float16 squares = 0;
    for (int column = 0; column < width; column += LANES) {
        const float16 values = load_own(centre + column, width - column);
        squares = fma(values, values, squares);
    }
    norms[index] = lane_sum(squares);
}

// dots[r] = the products of row r with each centre of the group.
INLINE void group_products(float16 dots[TILE_ROWS], TileRows rows, global const float *panels, int group, int width) {
    Tile sums;
    clear_tile(sums);
    add_product(sums, rows, 1, panels + (long)group * width * LANES, LANES, width);
    EACH_ROW(r) dots[r] = sums[r][0];
}

// The tile that starts at row `first`; past the end it repeats the last row.
INLINE void next_rows(TileRows tile, global const float *rows, int first, int count, int stride) {
    EACH_ROW(r) tile[r] = rows + (long)min(first + r, count - 1) * stride;
}

INLINE float16 distances_from(float16 dots, float row_norm, float16 centre_norms) {
    return fmax(fma((float16)-2, dots, row_norm + centre_norms), 0.0f);
}

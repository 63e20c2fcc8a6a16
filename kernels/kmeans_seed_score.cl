// k-means++, first half of a round: scores sixteen candidate centres in one pass. One work-item per chunk of rows.
//
//   trials[row][lane] = the row's squared distance to its nearest centre, were that lane's candidate chosen
//   losses[chunk][lane] = their sum over the chunk

KERNEL void kmeans_seed_score(int round, global const float *rows, int count, int width, int stride,
                              global const float *panel, global const float *norms, global const int *winner,
                              global float *row_norms, global float *trials, global float *losses) {
    const int start = get_global_id(0) * CHUNK, end = min(start + CHUNK, count);
    if (start >= count) return;
    const float16 candidate_norms = vload16(0, norms);
    const int won = *winner;
    float16 loss = 0;
    for (int first = start; first < end; first += TILE_ROWS) {
        TileRows tile;
        next_rows(tile, rows, first, count, stride);
        float16 dots[TILE_ROWS];
        group_products(dots, tile, panel, 0, width);
        for (int r = 0; r < min(TILE_ROWS, end - first); r++) {
            const long row = first + r;
            if (round == 0) row_norms[row] = squared_norm(rows + row * stride, width);
            const float16 nearest = round == 0 ? INFINITY : trials[row * LANES + won];
            const float16 trial = LESSER(distances_from(dots[r], row_norms[row], candidate_norms), nearest);
            vstore16(trial, row, trials);
            loss += trial;
        }
    }
    vstore16(loss, get_global_id(0), losses);
}

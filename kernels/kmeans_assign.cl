// Gives each row its nearest centre (the lowest index on a tie). One work-item per chunk of rows.
//
//   bounds[chunk][group][row in chunk] <= distance from the row to any centre of the group but its own
//
// A bound falls by the group's largest move each pass (Yinyang k-means). Only rows whose bound no longer clears
// their own centre go through the product core. Its distances lose digits by cancellation, so they are shaded
// down and only nominate a centre: the direct distance decides. The result is exactly that of a full search.

typedef struct {
    global const float *centres;
    int width;
    global int *labels;
    global float *distances;  // squared, to the row's own centre
    global float *bounds;     // null when only one pass is wanted
} Chunk;

// Lets the group's centres challenge the row's own, nearest first. Returns the group's new bound, squared.
INLINE float challenge(Chunk chunk, int row, global const float *values, int group, float16 estimates) {
    estimates = select(estimates, (float16)INFINITY, LANE == chunk.labels[row] - group * LANES);
    float nearest_loser = INFINITY, estimate;
    while ((estimate = lane_min(estimates)) <= chunk.distances[row]) {
        const int lane = lowest_bit(lane_bits(estimates == estimate));
        const int rival = group * LANES + lane, owner = chunk.labels[row];
        const float held = chunk.distances[row];
        const float distance = squared_distance(values, chunk.centres + (long)rival * chunk.width, chunk.width);
        estimates = select(estimates, (float16)INFINITY, LANE == lane);
        if (distance > held || (distance == held && rival > owner)) {
            nearest_loser = fmin(nearest_loser, distance);
            continue;
        }
        chunk.labels[row] = rival;
        chunk.distances[row] = distance;
        if (owner / LANES == group) {
            nearest_loser = fmin(nearest_loser, held);
        } else if (chunk.bounds) {
            global float *bound = chunk.bounds + owner / LANES * CHUNK + row;
            *bound = fmin(*bound, sqrt(held));
        }
    }
    return LESSER(estimate, nearest_loser);
}

// Lowers the group's bounds by `drift`, and lists the rows that they no longer protect.
INLINE int list_doubtful(Chunk chunk, int group, float drift, int count, int *listed) {
    int length = 0;
    for (int first = 0; first < count; first += LANES) {
        global float *bounds = chunk.bounds + group * CHUNK + first;
        const float16 bound = fmax(fma(vload16(0, bounds), (float16)(1 - FLT_EPSILON), (float16)-drift), 0.0f);
        if (drift > 0) vstore16(bound, 0, bounds);
        const int16 doubtful = bound * bound <= vload16(0, chunk.distances + first) && LANE < count - first;
        for (int bits = lane_bits(doubtful); bits; bits &= bits - 1) listed[length++] = first + lowest_bit(bits);
    }
    return length;
}

// `drifts` holds how far each centre moved since the last pass; null starts afresh.
KERNEL void kmeans_assign(global const float *rows, int count, int width, int stride,
                          global const float *centres, global const float *panels, global const float *norms, int clusters,
                          global const float *drifts, global int *labels, global float *distances,
                          global float *row_norms, global float *bounds) {
    const long start = get_global_id(0) * CHUNK;
    if (start >= count) return;
    const int groups = blocks_of(clusters, LANES);
    const float shade = 1 - (width + 8) * FLT_EPSILON;
    const Chunk chunk = {centres, width, labels + start, distances + start, bounds ? bounds + start * groups : bounds};
    count = min((int)(count - start), CHUNK);
    rows += start * stride;
    row_norms += start;

    int listed[CHUNK];
    for (int row = 0; row < count; row++) {
        global const float *values = rows + (long)row * stride;
        if (!drifts) {
            listed[row] = row;
            chunk.labels[row] = 0;
            row_norms[row] = squared_norm(values, width) * shade;
        }
        if (!drifts || drifts[chunk.labels[row]] > 0)
            chunk.distances[row] = squared_distance(values, centres + (long)chunk.labels[row] * width, width);
    }

    for (int group = 0; group < groups; group++) {
        const int length = drifts ? list_doubtful(chunk, group, lane_max(vload16(group, drifts)) / shade, count, listed) : count;
        const float16 centre_norms = load_first(norms + group * LANES, clusters - group * LANES, INFINITY) * shade;
        for (int first = 0; first < length; first += TILE_ROWS) {
            TileRows tile;
            EACH_ROW(r) tile[r] = rows + (long)listed[min(first + r, length - 1)] * stride;
            float16 dots[TILE_ROWS];
            group_products(dots, tile, panels, group, width);
            for (int r = 0; r < min(TILE_ROWS, length - first); r++) {
                const int row = listed[first + r];
                const float16 estimates = fma((float16)-2, dots[r], row_norms[row] + centre_norms);
                const float bound = challenge(chunk, row, rows + (long)row * stride, group, estimates);
                if (bounds) chunk.bounds[group * CHUNK + row] = sqrt(clamp(bound, 0.0f, FLT_MAX));
            }
        }
    }
}

// Moves each centre whose rows changed to their mean, and records how far it went. One work-item per centre.

KERNEL void kmeans_move(global const long *sums, global const int *sizes, global int *touched, float scale,
                        global float *centres, global float *panels, global float *norms, int clusters, int width,
                        global float *drifts) {
    const int index = get_global_id(0);
    if (index >= clusters) return;
    float16 moved = 0;
    if (touched[index] && sizes[index] > 0) {
        global float *centre = centres + (long)index * width;
        global const long *sum = sums + (long)index * blocks_of(width, LANES) * LANES;
        for (int column = 0; column < width; column += LANES) {
            const float16 mean = convert_float16(vload16(0, sum + column)) / (sizes[index] * scale);
            const float16 step = mean - load_own(centre + column, width - column);
            moved = fma(step, step, moved);
            store_first(mean, centre + column, width - column);
        }
        pack_centre(centre, width, index, panels, norms);
    }
    // Never zero for a touched centre: its rows must measure their distance again.
    drifts[index] = touched[index] ? fmax(sqrt(lane_sum(moved)), FLT_MIN) : 0;
    touched[index] = 0;
}

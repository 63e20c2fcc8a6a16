// Fills the panels and norms from plain rows. One work-item per centre.

KERNEL void centres_pack(global const float *centres, int clusters, int width, global float *panels, global float *norms) {
    const int index = get_global_id(0);
    if (index < clusters) pack_centre(centres + (long)index * width, width, index, panels, norms);
}

// Counts, per cluster, the rows on which each of eight flags is set.
// Each work-item fills a table of its own from its share of the rows: tables[part][cluster][flag].

KERNEL void cluster_counts(global const int *labels, global const uchar *flags, int count, int clusters, int parts,
                           global int *tables) {
    const long part = get_global_id(0);
    if (part >= parts) return;
    global int *table = tables + part * clusters * 8;
    for (int row = count * part / parts; row < count * (part + 1) / parts; row++)
        vstore8(vload8(labels[row], table) + ((int8)flags[row] >> LANE.lo & 1), labels[row], table);
}

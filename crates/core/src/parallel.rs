//! Parallel sums whose bits do not depend on the number of threads.

/// Maps runs of at most `leaf` items in parallel, and merges the results along a fixed binary tree.
pub fn tree_reduce<I: Sync, T: Send>(
    items: &[I],
    leaf: usize,
    map: &(impl Fn(&[I]) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if items.len() <= leaf.max(1) {
        return map(items);
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (left, right) =
        rayon::join(|| tree_reduce(left, leaf, map, merge), || tree_reduce(right, leaf, map, merge));
    merge(left, right)
}

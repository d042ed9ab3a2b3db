//! Connected components, by a disjoint-set forest.

/// A partition of `0..count` into sets, which can only be joined.
pub struct Components {
    parents: Vec<usize>,
    sizes: Vec<usize>,
}

impl Components {
    /// Each of `count` items on its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count).collect(), sizes: vec![1; count] }
    }

    /// The item that stands for the set of `item`.
    pub fn find(&mut self, mut item: usize) -> usize {
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    /// Joins the sets of two items, unless the union would have more than `limit` items.
    pub fn join_up_to(&mut self, limit: usize, items: [usize; 2]) {
        let [a, b] = items.map(|item| self.find(item));
        if a != b && self.sizes[a] + self.sizes[b] <= limit {
            let [small, large] = if self.sizes[a] < self.sizes[b] { [a, b] } else { [b, a] };
            self.parents[small] = large;
            self.sizes[large] += self.sizes[small];
        }
    }

    /// Joins the sets of two items.
    pub fn join(&mut self, items: [usize; 2]) {
        self.join_up_to(usize::MAX, items);
    }

    /// The items of each set in ascending order, with the sets in the order of their first items.
    pub fn into_sets(mut self) -> Vec<Vec<usize>> {
        let (mut sets, mut set_of) = (Vec::new(), vec![usize::MAX; self.parents.len()]);
        for item in 0..set_of.len() {
            let set = &mut set_of[self.find(item)];
            if *set == usize::MAX {
                *set = sets.len();
                sets.push(Vec::new());
            }
            sets[*set].push(item);
        }
        sets
    }
}

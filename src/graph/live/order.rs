//! A sequence of numbers, any two of which can be compared at once, with room to insert more.

use std::collections::BTreeMap;

/// Where an item stands. Only the order of labels means anything.
pub(super) type Label = i128;

/// The room that is left beside an item at either end.
const GAP: Label = 1 << 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    /// By item. Those of absent items are stale.
    labels: Vec<Label>,
    items: BTreeMap<Label, usize>,
}

impl Order {
    pub(super) fn label(&self, item: usize) -> Label {
        self.labels[item]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.items.values().copied()
    }

    pub(super) fn push_front(&mut self, item: usize) {
        self.put(self.items.first_key_value().map_or(0, |(first, _)| first - GAP), item);
    }

    pub(super) fn push_back(&mut self, item: usize) {
        self.put(self.items.last_key_value().map_or(0, |(last, _)| last + GAP), item);
    }

    /// Takes an item out, and gives the label that falls vacant.
    pub(super) fn take(&mut self, item: usize) -> Label {
        self.items.remove(&self.labels[item]);
        self.labels[item]
    }

    pub(super) fn put(&mut self, vacant: Label, item: usize) {
        self.labels.resize(self.labels.len().max(item + 1), 0);
        self.labels[item] = vacant;
        self.items.insert(vacant, item);
    }

    /// Puts several items in the place of one, which may give their neighbours new labels.
    ///
    /// It spreads out the smallest block of 2ᵇ labels round that place which then holds no more than
    /// √2ᵇ items. Sparser blocks are spread more seldom, so an item costs O(log n) labels over time.
    pub(super) fn put_all(&mut self, vacant: Label, items: &[usize]) {
        let block = |width: Label| (vacant & -width)..(vacant & -width) + width;
        let count = |width| (self.items.range(block(width)).count() + items.len()) as Label;
        let mut width = 1;
        while count(width).pow(2) > width {
            width *= 2;
        }
        let block = block(width);
        let before = self.items.range(block.start..vacant).map(|(_, item)| item);
        let after = self.items.range(vacant..block.end).map(|(_, item)| item);
        let spread: Vec<usize> = before.chain(items).chain(after).copied().collect();
        while let Some((_, &item)) = self.items.range(block.clone()).next() {
            self.take(item);
        }
        for (place, &item) in spread.iter().enumerate() {
            self.put(block.start + place as Label * (width / spread.len() as Label), item);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_place_takes_any_number_of_items() {
        let (mut order, mut expected) = (Order::default(), vec![0, 1, 2]);
        order.push_back(1);
        order.push_front(0);
        order.push_back(2);
        for item in 3..1_000 {
            let place = expected.len() / 2;
            let vacant = order.take(expected[place]);
            order.put_all(vacant, &[item, expected[place]]);
            expected.insert(place, item);
            assert!(order.iter().eq(expected.iter().copied()));
            assert!(expected.is_sorted_by(|&a, &b| order.label(a) < order.label(b)));
        }
    }
}

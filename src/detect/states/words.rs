//! Value states: words of the last few symbols.

use ahash::AHashMap;

/// Numbers the words that end at each position, doubling their length until each has one successor.
///
/// Returns the states and how many there are. A word with a gap in it is unknown. Words longer than
/// `longest` are not tried.
pub(super) fn words(symbols: &[Option<u32>], longest: usize) -> (Vec<Option<u32>>, usize) {
    let mut words = symbols.to_vec();
    let mut count = symbols.iter().flatten().max().map_or(0, |&symbol| symbol as usize + 1);
    let mut length = 1;
    while length < longest && !has_one_successor_each(&words, count) {
        let step = length.min(longest - length);
        let mut numbers = AHashMap::new();
        let earlier = std::iter::repeat_n(&None, step).chain(&words);
        let joined = earlier.zip(&words).map(|(&older, &newer)| {
            let next = numbers.len() as u32;
            Some(*numbers.entry((older?, newer?)).or_insert(next))
        });
        words = joined.collect();
        (count, length) = (numbers.len(), length + step);
    }
    (words, count)
}

fn has_one_successor_each(words: &[Option<u32>], count: usize) -> bool {
    let mut successors = vec![None; count];
    let mut moves = words.windows(2).filter_map(|pair| pair[0].zip(pair[1]));
    moves.all(|(from, to)| *successors[from as usize].get_or_insert(to) == to)
}

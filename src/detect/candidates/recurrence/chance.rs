//! The levels of a cycle as symbols, and the chance of their repeat.

/// Above this share, the commonest symbol is a resting level and the others are excursions.
const RESTING_SHARE: f64 = 0.75;

/// A function that gives a known value the number of the nearest distinct level in `cycle`.
pub(super) fn quantiser(cycle: &[f64], tolerance: f64) -> impl Fn(&f64) -> Option<u32> {
    let mut levels: Vec<f64> = cycle.iter().copied().filter(|level| level.is_finite()).collect();
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup_by(|level, lowest| *level - *lowest <= tolerance);
    let bounds: Vec<f64> = levels.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    move |value| value.is_finite().then(|| bounds.partition_point(|bound| bound < value) as u32)
}

/// The chance that a sequence with no period repeats like this at some lag.
///
/// Under the null, each symbol either stays or is drawn afresh. A sequence that mostly rests may
/// have excursions of a fixed shape, so there only the moments at which they start are evidence.
pub(super) fn chance_of_repeat(symbols: &[Option<u32>], lag: usize) -> f64 {
    let mut shares = vec![0.0; lag];
    let known = symbols.iter().flatten().count() as f64;
    symbols.iter().flatten().for_each(|&symbol| shares[symbol as usize] += 1.0 / known);
    let steps = || symbols.iter().flatten().zip(symbols.iter().flatten().skip(1));
    let stayed = steps().filter(|(a, b)| a == b).count() as f64 / (known - 1.0);
    let by_chance: f64 = shares.iter().map(|share| share * share).sum();
    let persistence = ((stayed - by_chance) / (1.0 - by_chance)).max(0.0);
    let rests = shares.iter().any(|&share| share > RESTING_SHARE);

    let mut is_phase_seen = vec![false; lag];
    let (mut chance, mut previous) = (1.0, None);
    for (symbol, phase) in symbols.iter().zip((0..lag).cycle()) {
        let Some(symbol) = symbol.map(|symbol| symbol as usize) else { continue };
        let is_repeat = std::mem::replace(&mut is_phase_seen[phase], true);
        if let Some(before) = previous.replace(symbol)
            && is_repeat
            && (!rests || shares[before] > RESTING_SHARE)
        {
            let stay = if before == symbol { persistence } else { 0.0 };
            chance *= stay + (1.0 - persistence) * shares[symbol];
            if chance < f64::MIN_POSITIVE {
                return 0.0;
            }
        }
    }
    // Half the allowance is spread evenly over the lags, and half goes to the short ones.
    let lags = (2.0 * lag as f64 * (lag as f64 - 1.0)).min(symbols.len() as f64);
    (chance * lags).min(1.0)
}

/// The chance that a shorter cycle with some wrong entries repeats at the lag of `cycle`, because
/// they happen to lie that far apart. `tail` values repeat, out of `len`.
pub(super) fn chance_of_slips(cycle: &[Option<u32>], tail: usize, len: usize) -> f64 {
    /// With a greater share of wrong entries, the shorter cycle is no cycle.
    const MOST_WRONG: f64 = 0.15;
    let lag = cycle.len();
    let chance = |divisor: usize| {
        // A wrong entry differs from the one before and from the one after.
        let wrong =
            (0..lag).filter(|&i| cycle[i] != cycle[(i + divisor) % lag]).count() as f64 / 2.0;
        let share = wrong / lag as f64;
        let lags = len as f64 / (2 * divisor) as f64;
        let repeats = wrong * (tail - lag) as f64 / lag as f64;
        if share > 0.0 && share <= MOST_WRONG { (share / 2.0).powf(repeats) * lags } else { 0.0 }
    };
    (2..=lag / 2).filter(|&divisor| lag.is_multiple_of(divisor)).map(chance).fold(0.0, f64::max)
}

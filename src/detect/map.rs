//! From a sequence of states to counts, a map and κ.

use ndarray::Array2;
use serde::Serialize;

use crate::dynamics::TransitionMap;
use crate::ring::Cuts;

/// A successor with this share of its row dominates, however few the counts.
const DOMINANT_SHARE: f64 = 0.45;

/// Among two or three states that share is no more than chance gives, so it must also lead by this.
const DOMINANT_LEAD: f64 = 0.2;

/// Otherwise it must be this many standard errors above an equal share.
const DOMINANT_SIGMAS: f64 = 3.0;

/// Up to this many states, moves are counted in a table and not by sorting.
const TABLE_STATES: usize = 32;

/// What a state stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StateKind {
    /// A word of the last few values.
    Value,
    /// The rotation of the cycle's shape that a window of values matches best.
    Phase,
    /// A quarter of a ring's hidden states, for a cycle that keeps no clock.
    Stage,
}

impl StateKind {
    /// The name used in `state_kind`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::Phase => "phase",
            Self::Stage => "stage",
        }
    }
}

/// A series' states, the moves between them, and the map and κ that follow.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// What a state stands for.
    pub kind: StateKind,
    /// The period at which the states were taken.
    pub period: f64,
    /// The state at each position; `None` where it is unknown.
    pub states: Vec<Option<u32>>,
    /// A move goes from position i to position i + `stride`.
    pub stride: usize,
    /// `(from, to, count)` for every move that was seen, in order.
    pub moves: Vec<(usize, usize, usize)>,
    /// Each state's dominant successor, or the state itself where none was earned.
    pub map: TransitionMap,
    /// κ of the map's transition graph.
    pub kappa: usize,
    /// The share of moves that follow an orbit of the map.
    pub regularity: f64,
    /// The mean lap, if the states are a ring's stages.
    #[serde(skip)]
    pub(crate) lap: Option<Lap>,
}

/// The mean lap of a ring.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lap {
    pub stages: Vec<Stage>,
    /// The values less their trend, in equal parts of it. NaN for a part that has none.
    pub heights: Vec<f64>,
    pub cuts: Cuts,
}

/// One stage of a ring.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stage {
    /// The series' mean value in it.
    pub level: f64,
    /// Its share of the time.
    pub share: f64,
}

/// A series read as states.
pub(super) struct Reading {
    pub kind: StateKind,
    /// Each is below `state_count`.
    pub states: Vec<Option<u32>>,
    pub state_count: usize,
    pub stride: usize,
    /// The runs in a window. It slides on by one between visits to a state, so this many are worth one.
    pub window: usize,
}

impl Evidence {
    /// Counts the moves between the states, and works out the map and κ.
    ///
    /// Arrows are drawn only if `significant`: a random map nearly always has a cycle.
    pub(super) fn count(reading: Reading, period: f64, significant: bool) -> Self {
        let Reading { kind, states, state_count, stride, window } = reading;
        let moves = count_moves(&states, state_count, stride);
        let mut successors = vec![None; state_count];
        if significant {
            for row in moves.chunk_by(|a, b| a.0 == b.0) {
                successors[row[0].0] = dominant(kind, row, state_count, window);
            }
        }
        let map = TransitionMap::from_fn(state_count, |state| successors[state]);
        let mut on_orbit = vec![false; state_count];
        for state in map.orbits().into_iter().flatten() {
            on_orbit[state] = true;
        }
        let follows = |from: usize, to: usize| on_orbit[from] && map.successors()[from] == to;
        let followed: usize = moves.iter().filter(|m| follows(m.0, m.1)).map(|m| m.2).sum();
        let regularity = followed as f64 / moves.iter().map(|m| m.2).sum::<usize>().max(1) as f64;
        Self { kind, period, states, stride, moves, kappa: map.kappa(), map, regularity, lap: None }
    }

    /// The moves as a square table: entry `[a][b]` counts those from state a to state b.
    pub fn counts(&self) -> Vec<Vec<usize>> {
        let n = self.map.successors().len();
        let mut table = vec![vec![0; n]; n];
        for &(from, to, count) in &self.moves {
            table[from][to] = count;
        }
        table
    }
}

fn count_moves(states: &[Option<u32>], n: usize, stride: usize) -> Vec<(usize, usize, usize)> {
    let later = states.get(stride..).unwrap_or_default();
    let moves = states.iter().zip(later).filter_map(|(&a, &b)| Some((a? as usize, b? as usize)));
    if n <= TABLE_STATES {
        let mut table = Array2::<usize>::zeros((n, n));
        moves.for_each(|cell| table[cell] += 1);
        let seen = table.indexed_iter().filter(|&(_, &count)| count > 0);
        return seen.map(|((from, to), &count)| (from, to, count)).collect();
    }
    // One number sorts faster than a pair.
    let mut cells: Vec<usize> = moves.map(|(from, to)| from * n + to).collect();
    cells.sort_unstable();
    cells.chunk_by(|a, b| a == b).map(|run| (run[0] / n, run[0] % n, run.len())).collect()
}

/// The successor at the top of a row of moves, if it is clearly above chance.
///
/// A cycle runs forwards, so a phase or a stage can earn only the arrow to the next state. A value state
/// can earn any, if no other ties with it.
fn dominant(
    kind: StateKind,
    row: &[(usize, usize, usize)],
    state_count: usize,
    window: usize,
) -> Option<usize> {
    let (total, most) = row.iter().fold((0, 0), |all, m| (all.0 + m.2, all.1.max(m.2)));
    let mut top = row.iter().filter(|m| m.2 == most).map(|m| m.1);
    let successor = match kind {
        StateKind::Phase | StateKind::Stage => {
            top.find(|&to| to == (row[0].0 + 1) % state_count)?
        }
        StateKind::Value => top.next().filter(|_| top.next().is_none())?,
    };
    // A stage is never its own successor, as the stays are dropped.
    let successors = state_count - usize::from(kind == StateKind::Stage);
    let (chance, total) = (1.0 / successors as f64, total as f64);
    let above_chance =
        chance + DOMINANT_SIGMAS * (chance * (1.0 - chance) * window as f64 / total).sqrt();
    let clear = DOMINANT_SHARE.max(chance + DOMINANT_LEAD);
    (most as f64 / total > clear.min(above_chance)).then_some(successor)
}

//! Which of several models explains each part of a series.

use std::ops::Range;

/// The best labelling of some frames, where each change of label costs `switch`.
///
/// `scores` has a row for each label, with its log-likelihood at each frame. Gives the total, and
/// each run of one label.
pub(super) fn label(scores: &[&[f32]], switch: f32) -> (f64, Vec<(Range<usize>, usize)>) {
    let frames = scores.first().map_or(0, |row| row.len());
    // Each label's best total, less the leader's, and where its latest run began.
    let mut paths = vec![(0.0f32, 0usize); scores.len()];
    // The leader after each frame, with the start of its run.
    let (mut leaders, mut total) = (Vec::with_capacity(frames), 0.0);
    for frame in 0..frames {
        let (mut leader, mut lead) = (0, f32::MIN);
        for (label, (path, row)) in paths.iter_mut().zip(scores).enumerate() {
            *path = if path.0 < -switch { (-switch, frame) } else { *path };
            path.0 += row[frame];
            (leader, lead) = if path.0 > lead { (label, path.0) } else { (leader, lead) };
        }
        paths.iter_mut().for_each(|path| path.0 -= lead);
        leaders.push((paths[leader].1, leader));
        total += f64::from(lead);
    }
    let (mut runs, mut end) = (Vec::new(), frames);
    while end > 0 {
        let (start, label) = leaders[end - 1];
        runs.push((start..end, label));
        end = start;
    }
    runs.reverse();
    (total, runs)
}

/// The models that pay their `costs`: the one that helps most is added, or one that no longer helps
/// is dropped, for as long as that gains.
pub(super) fn choose(scores: &[Vec<f32>], costs: &[f64], switch: f32) -> Vec<usize> {
    let worth = |chosen: &[usize]| {
        let rows: Vec<&[f32]> = chosen.iter().map(|&model| scores[model].as_slice()).collect();
        label(&rows, switch).0 - chosen.iter().map(|&model| costs[model]).sum::<f64>()
    };
    let (mut chosen, mut best) = (Vec::new(), f64::MIN);
    // A model that does not pay beside some others will not pay beside more of them.
    let mut hopeful: Vec<usize> = (0..scores.len()).collect();
    loop {
        let with = |&model: &usize| (worth(&[chosen.as_slice(), &[model]].concat()), model);
        let mut gains: Vec<(f64, usize)> =
            hopeful.iter().map(with).filter(|t| t.0 > best).collect();
        gains.sort_by(|a, b| a.0.total_cmp(&b.0));
        let Some((score, model)) = gains.pop() else { return chosen };
        chosen.push(model);
        (best, hopeful) = (score, gains.into_iter().map(|gain| gain.1).collect());
        for place in (0..chosen.len() - 1).rev() {
            let fewer = [&chosen[..place], &chosen[place + 1..]].concat();
            let score = worth(&fewer);
            (best, chosen) = if score > best { (score, fewer) } else { (best, chosen) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_changes_only_where_that_pays_for_the_switch() {
        let (even, lumpy) = ([0.0; 8], [-1.0, 3.0, -4.0, -1.0, -1.0, 2.0, 2.0, 2.0]);
        let (total, runs) = label(&[&even, &lumpy], 4.0);
        assert_eq!((total, runs), (2.0, vec![(0..8, 1)]));
        let (total, runs) = label(&[&even, &lumpy], 3.0);
        assert_eq!((total, runs), (3.0, vec![(0..5, 0), (5..8, 1)]));
    }

    #[test]
    fn a_model_is_kept_only_while_it_pays_its_cost() {
        let scores = [vec![1.0; 4], vec![9.0, 9.0, -9.0, -9.0], vec![-9.0, -9.0, 9.0, 9.0]];
        let mut chosen = choose(&scores, &[1.0; 3], 1.0);
        chosen.sort_unstable();
        assert_eq!(chosen, [1, 2]);
        assert_eq!(choose(&scores, &[1.0, 20.0, 20.0], 1.0), [0]);
    }
}

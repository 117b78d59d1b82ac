//! The statements that a sweep can check.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Result};

/// What to check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Claim {
    /// The three statements of the κ theorem, and that the library's κ is the defined one.
    #[default]
    Theorem,
    /// False: κ > 0 exactly when the ordinary cycle rank, which ignores directions, is positive.
    CycleRank,
    /// False from six nodes up: a component's κ is its least in- or out-degree.
    LeastDegree,
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Theorem => "theorem",
            Self::CycleRank => "cycle-rank",
            Self::LeastDegree => "least-degree",
        })
    }
}

impl FromStr for Claim {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let claims = [Self::Theorem, Self::CycleRank, Self::LeastDegree];
        claims.into_iter().find(|claim| claim.to_string() == name).ok_or_else(|| {
            let known = claims.map(|claim| claim.to_string()).join(", ");
            Error::usage(format!("there is no claim `{name}`; the claims are {known}"))
        })
    }
}

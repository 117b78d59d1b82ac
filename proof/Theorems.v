(* The κ theorem, for every n. *)
From Periodik Require Import Definitions.
(* Not imported, so that no name below can mean anything but what Definitions.v says. *)
From Periodik Require Cuts Maps.

Theorem kappa_iff_cycle : forall n adjacent, kappa n adjacent > 0 <-> has_cycle n adjacent.
Proof. exact Cuts.kappa_iff_cycle. Qed.

Theorem max_kappa_iff_cycle : forall n adjacent, max_kappa n adjacent > 0 <-> has_cycle n adjacent.
Proof. exact Cuts.max_kappa_iff_cycle. Qed.

Theorem kappa_iff_orbit : forall n f, is_map n f -> (kappa n (transition f) > 0 <-> has_orbit n f).
Proof. exact Maps.kappa_iff_orbit. Qed.

Theorem orbit_kappa_one : forall n f, is_map n f -> has_orbit n f ->
  kappa n (transition f) = 1 /\ max_kappa n (transition f) = 1.
Proof. exact Maps.orbit_kappa_one. Qed.

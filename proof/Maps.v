(* A state has one edge out, so cycles are orbits, and splitting off a state cuts one edge. *)
From Coq Require Import Arith FinFun Lia List.
From Periodik Require Import Definitions Lists Reach Cuts.
Import ListNotations.

Section Maps.
  Variables (n : nat) (f : nat -> nat).

  Lemma cycle_orbit : has_cycle n (transition f) -> has_orbit n f.
  Proof.
    intros (k & c & Hk & Hdistinct & Hclosed & Hedges).
    assert (Hiter : forall i, i <= k -> Nat.iter i f (c 0) = c i).
    { induction i as [|i IH]; intros Hi; simpl; [easy|].
      rewrite IH by lia. now apply Nat.eqb_eq, Hedges. }
    exists k, (c 0). repeat split; [easy | apply Hedges; lia | | now rewrite Hiter].
    intros i j Hij. rewrite !Hiter by lia. now apply Hdistinct.
  Qed.

  Lemma orbit_cycle : is_map n f -> has_orbit n f -> has_cycle n (transition f).
  Proof.
    intros Hf (k & x & Hk & Hx & Hdistinct & Hclosed).
    exists k, (fun i => Nat.iter i f x). repeat split; auto; [|apply Nat.eqb_refl].
    induction i; simpl; auto with arith.
  Qed.

  Lemma one_edge_out u b : NoDup b -> e (transition f) [u] b <= 1.
  Proof.
    intros Hb. unfold e. simpl. rewrite app_nil_r. apply at_most_one.
    - apply NoDup_filter, Injective_map_NoDup; [now intros v w [=] | easy].
    - intros p q [(v & <- & _)%in_map_iff Hv]%filter_In [(w & <- & _)%in_map_iff Hw]%filter_In.
      apply edge_spec in Hv as [_ <-%Nat.eqb_eq], Hw as [_ <-%Nat.eqb_eq]. reflexivity.
  Qed.

  Lemma max_kappa_le_one : max_kappa n (transition f) <= 1.
  Proof.
    apply list_max_le, Forall_forall. intros k (c & <- & Hc)%in_map_iff.
    apply component_has_split in Hc as (u & b & Hsplit & Hb).
    unfold component_kappa. set (weaker := fun '(a, b) => _).
    apply Nat.le_trans with (weaker ([u], b)); [apply list_min_le, in_map, Hsplit|].
    pose proof (one_edge_out u b Hb). unfold weaker. lia.
  Qed.

  Lemma kappa_iff_orbit : is_map n f -> 0 < kappa n (transition f) <-> has_orbit n f.
  Proof. intros Hf. rewrite kappa_iff_cycle. split; auto using cycle_orbit, orbit_cycle. Qed.

  Lemma orbit_kappa_one :
    is_map n f -> has_orbit n f -> kappa n (transition f) = 1 /\ max_kappa n (transition f) = 1.
  Proof.
    intros Hf Hpositive%kappa_iff_orbit; [|easy].
    pose proof max_kappa_le_one. pose proof (kappa_le_max_kappa n (transition f)). lia.
  Qed.
End Maps.

(* n steps are enough: [within n u] holds exactly the nodes to which a path leads from u. *)
From Coq Require Import Arith Bool Lia List Relations.
From Periodik Require Import Definitions.

Section Reach.
  Variables (n : nat) (adjacent : nat -> nat -> bool).
  Notation within := (within n adjacent).

  Definition step u v := v < n /\ u <> v /\ adjacent u v = true.
  Definition path := clos_refl_trans nat step.

  Lemma edge_spec u v : edge adjacent u v = true <-> u <> v /\ adjacent u v = true.
  Proof. unfold edge. rewrite andb_true_iff, negb_true_iff, Nat.eqb_neq. tauto. Qed.

  Lemma path_bound u v : path u v -> u < n -> v < n.
  Proof. induction 1 as [u v [] | |]; auto. Qed.

  Lemma within_bound k u v : u < n -> In v (within k u) -> v < n.
  Proof. destruct k; simpl; [|rewrite filter_In, in_seq]; lia. Qed.

  Lemma within_S k u v : u < n ->
    In v (within (S k) u) <-> In v (within k u) \/ exists w, In w (within k u) /\ step w v.
  Proof.
    intros Hu. simpl. rewrite filter_In, in_seq, existsb_exists. split.
    - intros ([_ Hv] & w & Hw & Hedge). destruct (Nat.eqb_spec w v) as [-> | _]; [auto|].
      apply edge_spec in Hedge. right. now exists w.
    - intros [Hv | (w & Hw & Hv & Hedge%edge_spec)].
      + split; [apply within_bound in Hv; lia|]. exists v. now rewrite Nat.eqb_refl.
      + split; [lia|]. exists w. now destruct (w =? v).
  Qed.

  Lemma within_NoDup k u : NoDup (within k u).
  Proof. destruct k; [now repeat constructor | apply NoDup_filter, seq_NoDup]. Qed.

  Lemma within_start k u : u < n -> In u (within k u).
  Proof. intros Hu. induction k; [now left | apply within_S; auto]. Qed.

  Lemma within_path k u : u < n -> forall v, In v (within k u) -> path u v.
  Proof.
    intros Hu. induction k as [|k IH]; intros v.
    - intros [-> | []]. apply rt_refl.
    - intros [H | (w & Hw & Hstep)]%within_S; auto.
      apply rt_trans with w; [now apply IH | now apply rt_step].
  Qed.

  Definition closed l := forall u v, In u l -> step u v -> In v l.

  (* A round that finds no new node is the last that could. *)
  Lemma closed_or_growing k u : u < n -> closed (within k u) \/ k < length (within k u).
  Proof.
    intros Hu.
    assert (Hstill : forall k, incl (within (S k) u) (within k u) -> closed (within (S k) u)).
    { intros j Hincl w v Hw Hstep. apply within_S; eauto. }
    induction k as [|k [Hclosed | Hlong]]; [simpl; auto | |].
    - left. apply Hstill. intros v [H | (w & Hw & Hstep)]%within_S; eauto.
    - destruct (le_lt_dec (length (within (S k) u)) (length (within k u))); [left | right; lia].
      apply Hstill, NoDup_length_incl; [apply within_NoDup | easy |].
      intros v Hv. apply within_S; auto.
  Qed.

  Lemma within_closed u : u < n -> closed (within n u).
  Proof.
    intros Hu. destruct (closed_or_growing n u Hu) as [H | Hlong]; [easy|].
    enough (length (within n u) <= length (seq 0 n)) by (rewrite seq_length in *; lia).
    apply NoDup_incl_length; [apply within_NoDup|].
    intros v Hv%within_bound; [apply in_seq; lia | easy].
  Qed.

  Lemma within_spec u v : u < n -> In v (within n u) <-> path u v.
  Proof.
    intros Hu. split; [now apply within_path|]. intros Hpath%clos_rt_rtn1.
    induction Hpath; [now apply within_start | eapply within_closed; eauto].
  Qed.
End Reach.

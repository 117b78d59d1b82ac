(* There is a directed cycle exactly when two different nodes reach each other. *)
From Coq Require Import Arith Lia Relations.
From Periodik Require Import Definitions Reach.

Lemma search_below (P : nat -> Prop) k :
  (forall i, P i \/ ~ P i) -> (exists i, i < k /\ P i) \/ (forall i, i < k -> ~ P i).
Proof.
  intros Hdec. induction k as [|k [(i & Hi & HP) | Hnone]]; [right; lia | left; eauto |].
  destruct (Hdec k); [left; eauto | right].
  intros i Hi. destruct (Nat.eq_dec i k) as [-> | ?]; [easy | apply Hnone; lia].
Qed.

Lemma distinct_or_repeat k c : distinct k c \/ exists i j, i < j < k /\ c i = c j.
Proof.
  induction k as [|k [Hdistinct | (i & j & Hij & Hsame)]].
  - left. intros i j. lia.
  - destruct (search_below (fun i => c i = c k) k) as [(i & Hi & Hsame) | Hnew]; [lia | |].
    + right. exists i, k. lia.
    + left. intros i j Hij.
      destruct (Nat.eq_dec j k) as [-> | ?]; [apply Hnew | apply Hdistinct]; lia.
  - right. exists i, j. lia.
Qed.

Section Cycles.
  Variables (n : nat) (adjacent : nat -> nat -> bool).
  Notation step := (step n adjacent).
  Notation path := (path n adjacent).

  Definition walk k (c : nat -> nat) := forall i, i < k -> step (c i) (c (S i)).
  Definition has_mutual_pair := exists u v, u < n /\ u <> v /\ path u v /\ path v u.

  Lemma walk_path k c : walk k c -> forall i j, i <= j -> j <= k -> path (c i) (c j).
  Proof.
    intros Hwalk i j. induction 1 as [|j Hij IH]; intros Hj; [apply rt_refl|].
    apply rt_trans with (c j); [apply IH | apply rt_step, Hwalk]; lia.
  Qed.

  Lemma walk_cons u k c :
    step u (c 0) -> walk k c -> walk (S k) (fun i => match i with 0 => u | S i => c i end).
  Proof. intros Hstep Hwalk [|i] Hi; [easy | apply Hwalk; lia]. Qed.

  Lemma path_walk u v : path u v -> exists k c, walk k c /\ c 0 = u /\ c k = v.
  Proof.
    intros Hpath%clos_rt_rt1n. induction Hpath as [u | u w v Hstep _ (k & c & Hwalk & <- & <-)].
    - now exists 0, (fun _ => u).
    - eexists (S k), _. split; [apply walk_cons; eassumption | easy].
  Qed.

  (* If a closed walk repeats a node, the stretch between the two visits is a shorter one. *)
  Lemma closed_walk_cycle k : forall c, 0 < k -> walk k c -> c k = c 0 -> has_cycle n adjacent.
  Proof.
    induction k as [k IH] using lt_wf_ind. intros c Hk Hwalk Hclosed.
    destruct (distinct_or_repeat k c) as [Hdistinct | (i & j & Hij & Hsame)].
    - exists k, c. repeat split; auto.
      + destruct (Hwalk 0 Hk) as (_ & Hmoves & _). destruct k as [|[|k]]; lia.
      + destruct i as [|i]; [rewrite <- Hclosed; destruct k; [lia|] |]; apply Hwalk; lia.
      + now apply Hwalk.
    - apply (IH (j - i)) with (c := fun t => c (t + i)); try lia.
      + intros t Ht. apply Hwalk. lia.
      + now replace (j - i + i) with j by lia.
  Qed.

  Lemma mutual_pair_cycle : has_mutual_pair -> has_cycle n adjacent.
  Proof.
    intros (u & v & _ & Hne & Hthere%clos_rt_rt1n & Hback).
    destruct Hthere as [|w v Hstep Hrest%clos_rt1n_rt]; [easy|].
    destruct (path_walk w u) as (k & c & Hwalk & <- & Hend); [now apply rt_trans with v|].
    eapply (closed_walk_cycle (S k)); [lia | apply walk_cons; eassumption | easy].
  Qed.

  Lemma cycle_mutual_pair : has_cycle n adjacent -> has_mutual_pair.
  Proof.
    intros (k & c & Hk & Hdistinct & Hclosed & Hedges).
    assert (Hwalk : walk k c).
    { intros i Hi. split; [|split; [|now apply Hedges]].
      - destruct (Nat.eq_dec (S i) k) as [-> | ?]; [rewrite Hclosed|]; apply Hedges; lia.
      - destruct (Nat.eq_dec (S i) k) as [Hlast | ?]; [|apply Hdistinct; lia].
        rewrite Hlast, Hclosed. apply not_eq_sym, Hdistinct. lia. }
    exists (c 0), (c 1). repeat split.
    - apply Hedges. lia.
    - apply Hdistinct. lia.
    - apply (walk_path k c Hwalk); lia.
    - rewrite <- Hclosed. apply (walk_path k c Hwalk); lia.
  Qed.
End Cycles.

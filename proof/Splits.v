(* [splits] lists the ways to part a list in two, and only those. *)
From Coq Require Import Arith Bool List Permutation.
From Periodik Require Import Definitions Lists.
Import ListNotations.

Lemma sides_partition c : forall a b, In (a, b) (sides c) -> Permutation c (a ++ b).
Proof.
  induction c as [|v c IH]; simpl; intros a b.
  - now intros [[= <- <-] | []].
  - intros ([a' b'] & Hrest%IH & [[= <- <-] | [[= <- <-] | []]])%in_flat_map.
    + now apply perm_skip.
    + now apply Permutation_cons_app.
Qed.

(* The theorems do not need this. It shows that κ is a minimum over all the splits. *)
Lemma sides_complete side c : In (partition side c) (sides c).
Proof.
  induction c as [|v c IH]; simpl; [auto|]. apply in_flat_map. exists (partition side c).
  destruct (partition side c), (side v); simpl; auto.
Qed.

Lemma splits_spec c a b :
  In (a, b) (splits c) <-> In (a, b) (sides c) /\ (exists u, In u a) /\ (exists v, In v b).
Proof. unfold splits. now rewrite filter_In, andb_true_iff, !Nat.ltb_lt, !length_positive. Qed.

Lemma split_off_first u v c : In ([u], v :: c) (splits (u :: v :: c)).
Proof.
  apply splits_spec. split; [|simpl; split; eauto].
  assert (Hall : forall l, In ([], l) (sides l)).
  { induction l as [|w l IH]; simpl; [auto|]. apply in_flat_map. exists ([], l). simpl. auto. }
  apply in_flat_map. exists ([], v :: c). split; [apply (Hall (v :: c)) | now left].
Qed.

Lemma sides_disjoint c a b u : NoDup c -> In (a, b) (sides c) -> In u a -> ~ In u b.
Proof.
  intros Hc Hsides%sides_partition (l & r & ->)%in_split Hb.
  apply (Permutation_NoDup Hsides) in Hc. rewrite <- app_assoc in Hc.
  apply NoDup_remove_2 in Hc. rewrite !in_app_iff in Hc. tauto.
Qed.

Lemma sides_cover c a b u : In (a, b) (sides c) -> In u c <-> In u a \/ In u b.
Proof. intros Hsides%sides_partition. now rewrite Hsides, in_app_iff. Qed.

(* Facts about lists that the standard library lacks. *)
From Coq Require Import Arith Lia List.
From Periodik Require Import Definitions.
Import ListNotations.

Lemma length_positive {A} (l : list A) : 0 < length l <-> exists x, In x l.
Proof.
  destruct l as [|x l]; simpl; split; [lia | now intros [] | eauto | lia].
Qed.

Lemma two_members {A} (l : list A) x y : In x l -> In y l -> x <> y -> 2 <= length l.
Proof. destruct l as [|p [|q l]]; simpl; intuition (congruence || lia). Qed.

Lemma at_most_one {A} (l : list A) :
  NoDup l -> (forall x y, In x l -> In y l -> x = y) -> length l <= 1.
Proof.
  intros Hl Hsame. destruct l as [|p [|q l]]; simpl; try lia.
  inversion_clear Hl as [|? ? Hp]. destruct Hp. left. apply Hsame; simpl; auto.
Qed.

Lemma list_max_ge l x : In x l -> x <= list_max l.
Proof. revert x. now apply Forall_forall, list_max_le. Qed.

Lemma list_max_in l : 0 < list_max l -> In (list_max l) l.
Proof.
  induction l as [|x l IH]; simpl; [lia|].
  destruct (Nat.max_spec x (list_max l)) as [[_ ->] | [_ ->]]; auto.
Qed.

Lemma list_min_le l x : In x l -> list_min l <= x.
Proof.
  unfold list_min. generalize (hd 0 l) as d. intros d.
  induction l as [|y l IH]; simpl; [easy|]. intros [-> | H%IH]; lia.
Qed.

Lemma list_min_in l x : In x l -> In (list_min l) l.
Proof.
  intros Hx. unfold list_min.
  assert (Hfold : forall d m, In (fold_right min d m) (d :: m)).
  { induction m as [|y m IH]; simpl in *; [auto|].
    destruct (Nat.min_dec y (fold_right min d m)) as [-> | ->]; tauto. }
  destruct (Hfold (hd 0 l) l) as [<- | ?]; [|easy]. destruct l; simpl; auto.
Qed.

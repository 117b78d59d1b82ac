(* Runs the definitions on every small digraph and map, for scripts/check_proof.py. *)
From Coq Require Import Arith List NArith.
From Periodik Require Import Definitions.
Import ListNotations.

(* Every list that takes its first item from the first choice, its second from the second, ... *)
Fixpoint tuples {A} (choices : list (list A)) : list (list A) :=
  match choices with
  | [] => [[]]
  | choice :: rest => flat_map (fun tail => map (fun x => x :: tail) choice) (tuples rest)
  end.

Definition of_rows (rows : list (list nat)) u v := existsb (Nat.eqb v) (nth u rows []).
Definition digraphs n :=
  let rows u := map fst (sides (remove Nat.eq_dec u (seq 0 n))) in
  map of_rows (tuples (map rows (seq 0 n))).
Definition maps n :=
  map (fun table => transition (fun i => nth i table 0)) (tuples (repeat (seq 0 n) n)).

(* Item k of a histogram is how often k came. The counts are binary, since they grow large. *)
Fixpoint count k (counts : list N) : list N :=
  match k with
  | 0 => N.succ (hd 0%N counts) :: tl counts
  | S k => hd 0%N counts :: count k (tl counts)
  end.
Definition histogram {A} (measure : A -> nat) objects :=
  fold_left (fun counts x => count (measure x) counts) objects [].

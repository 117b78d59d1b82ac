(* All that the statements in Theorems.v mention. docs/theorem.md gives the same in words. *)
From Coq Require Import Arith Bool List.
Import ListNotations.

(* Each way to put the nodes of c on two sides, and those ways that leave neither side empty. *)
Fixpoint sides (c : list nat) : list (list nat * list nat) :=
  match c with
  | [] => [([], [])]
  | v :: rest => flat_map (fun '(a, b) => [(v :: a, b); (a, v :: b)]) (sides rest)
  end.
Definition splits c := filter (fun '(a, b) => (0 <? length a) && (0 <? length b)) (sides c).
Definition list_min l := fold_right min (hd 0 l) l.
Definition distinct k (c : nat -> nat) := forall i j, i < j < k -> c i <> c j.

Section Digraph.
  (* The nodes are 0 to n - 1. A relation has no parallel edges, and [edge] drops self-loops. *)
  Variables (n : nat) (adjacent : nat -> nat -> bool).
  Definition edge u v := adjacent u v && negb (u =? v).
  (* The nodes that u reaches in at most k steps. *)
  Fixpoint within k u :=
    match k with
    | 0 => [u]
    | S k => let near := within k u in
             filter (fun v => existsb (fun w => if w =? v then true else edge w v) near) (seq 0 n)
    end.
  (* A component is listed once for each of its nodes, which changes no maximum. *)
  Definition components :=
    let reach := map (within n) (seq 0 n) in
    let class_of u := filter (fun v => existsb (Nat.eqb u) (nth v reach [])) (nth u reach []) in
    filter (fun c => 2 <=? length c) (map class_of (seq 0 n)).

  Definition e a b := length (filter (fun '(u, v) => edge u v) (list_prod a b)).
  Definition component_kappa c := list_min (map (fun '(a, b) => min (e a b) (e b a)) (splits c)).
  Definition max_kappa := list_max (map component_kappa components).
  Definition kappa :=
    let all := components in
    let size := list_max (map (@length nat) all) in
    list_max (map component_kappa (filter (fun c => length c =? size) all)).

  Definition has_cycle := exists k c,
    2 <= k /\ distinct k c /\ c k = c 0 /\
    forall i, i < k -> c i < n /\ adjacent (c i) (c (S i)) = true.
End Digraph.

Definition is_map n (f : nat -> nat) := forall i, i < n -> f i < n.
Definition transition (f : nat -> nat) i j := f i =? j.
Definition has_orbit n (f : nat -> nat) := exists k x,
  2 <= k /\ x < n /\ distinct k (fun i => Nat.iter i f x) /\ Nat.iter k f x = x.

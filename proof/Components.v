(* [components] lists the strongly connected components of at least two nodes. *)
From Coq Require Import Arith Lia List Relations.
From Periodik Require Import Definitions Lists Reach Cycles.

Section Components.
  Variables (n : nat) (adjacent : nat -> nat -> bool).
  Notation path := (path n adjacent).
  Notation within := (within n adjacent).
  Notation components := (components n adjacent).

  Definition class_of u := filter (fun v => existsb (Nat.eqb u) (within n v)) (within n u).

  (* The table in [components] only saves work. *)
  Lemma components_direct : components = filter (fun c => 2 <=? length c) (map class_of (seq 0 n)).
  Proof.
    assert (Htable : forall u, u < n -> nth u (map (within n) (seq 0 n)) nil = within n u).
    { intros u Hu. rewrite nth_indep with (d' := within n 0) by now rewrite map_length, seq_length.
      now rewrite map_nth, seq_nth. }
    unfold Definitions.components. f_equal. apply map_ext_in. intros u [_ Hu]%in_seq.
    rewrite Htable by easy. apply filter_ext_in. intros v Hv%within_bound; [|easy].
    now rewrite Htable.
  Qed.

  Lemma class_spec u v : u < n -> In v (class_of u) <-> path u v /\ path v u.
  Proof.
    intros Hu. unfold class_of. rewrite filter_In, existsb_exists, within_spec by easy.
    split; intros [Hthere Hback]; split; auto; apply path_bound in Hthere; auto.
    - destruct Hback as (w & Hw & ->%Nat.eqb_eq). now apply within_spec.
    - exists u. now rewrite Nat.eqb_refl, within_spec.
  Qed.

  Lemma components_spec c :
    In c components <-> 2 <= length c /\ exists u, u < n /\ class_of u = c.
  Proof.
    rewrite components_direct, filter_In, in_map_iff, Nat.leb_le.
    setoid_rewrite in_seq. split.
    - intros [(u & ? & ?) ?]. split; [|exists u]; easy.
    - intros (? & u & ? & ?). split; [exists u|]; intuition lia.
  Qed.

  Lemma component_NoDup c : In c components -> NoDup c.
  Proof. intros (_ & u & _ & <-)%components_spec. apply NoDup_filter, within_NoDup. Qed.

  (* Any node of a component can stand for it. *)
  Lemma component_members c u :
    In c components -> In u c -> u < n /\ forall v, In v c <-> path u v /\ path v u.
  Proof.
    intros (_ & r & Hr & <-)%components_spec [Hru Hur]%class_spec; [|easy].
    split; [eauto using path_bound|]. intros v. rewrite class_spec by easy.
    split; intros []; split; eapply rt_trans; eassumption.
  Qed.

  Lemma component_iff_cycle : (exists c, In c components) <-> has_cycle n adjacent.
  Proof.
    split.
    - intros [c Hc]. apply mutual_pair_cycle.
      pose proof (component_NoDup c Hc) as Hdistinct.
      destruct (proj1 (components_spec c) Hc) as [Hlength _].
      destruct c as [|u [|v c]]; simpl in Hlength; try lia.
      destruct (component_members _ u Hc) as [Hu Hmembers]; [now left|].
      exists u, v. split; [easy|]. split; [|apply Hmembers; simpl; auto].
      intros ->. inversion_clear Hdistinct. simpl in *. tauto.
    - intros (u & v & Hu & Hne & Hmutual)%cycle_mutual_pair.
      exists (class_of u). apply components_spec. split; [|eauto].
      apply two_members with u v; [| now apply class_spec | easy].
      apply class_spec; [easy|]. split; apply rt_refl.
  Qed.
End Components.

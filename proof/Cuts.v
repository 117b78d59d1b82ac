(* Every split of a component has an edge each way, so κ > 0 exactly when there is a component. *)
From Coq Require Import Arith Lia List Relations.
From Periodik Require Import Definitions Lists Reach Components Splits.

Section Cuts.
  Variables (n : nat) (adjacent : nat -> nat -> bool).
  Notation path := (path n adjacent).
  Notation components := (components n adjacent).
  Notation kappa := (kappa n adjacent).
  Notation max_kappa := (max_kappa n adjacent).

  Lemma path_leaves a u v : path u v -> In u a -> ~ In v a ->
    exists x y, In x a /\ ~ In y a /\ step n adjacent x y /\ path y v.
  Proof.
    intros Hpath%clos_rt_rt1n. induction Hpath as [|u w v Hstep Hrest IH]; [easy|].
    intros Hu Hv. destruct (in_dec Nat.eq_dec w a); [auto|].
    apply clos_rt1n_rt in Hrest. now exists u, w.
  Qed.

  (* The edge by which a path from u to v leaves a ends in the component, and so in b. *)
  Lemma edge_across c a b u v :
    In c components -> (forall w, In w c <-> In w a \/ In w b) ->
    In u a -> In v b -> ~ In v a -> 0 < e adjacent a b.
  Proof.
    intros Hc Hcover Hu Hv Hout.
    destruct (component_members n adjacent c v Hc) as [_ Hmembers]; [apply Hcover; auto|].
    assert (Hmutual : forall w, In w a -> path v w /\ path w v).
    { intros w Hw. apply Hmembers, Hcover. auto. }
    destruct (path_leaves a u v) as (x & y & Hx & Hy & Hstep & Hyv); [now apply Hmutual | easy..|].
    assert (Hyc : In y c).
    { apply Hmembers. split; [|easy].
      apply rt_trans with x; [now apply Hmutual | now apply rt_step]. }
    apply length_positive. exists (x, y). apply filter_In. split.
    - apply in_prod; [easy|]. apply Hcover in Hyc. tauto.
    - apply edge_spec, Hstep.
  Qed.

  Lemma split_positive c a b :
    In c components -> In (a, b) (splits c) -> 0 < min (e adjacent a b) (e adjacent b a).
  Proof.
    intros Hc (Hsides & [u Hu] & [v Hv])%splits_spec.
    pose proof (fun w => sides_cover c a b w Hsides) as Hcover.
    pose proof (fun w => sides_disjoint c a b w (component_NoDup _ _ c Hc) Hsides) as Hdisjoint.
    apply Nat.min_glb_lt.
    - apply (edge_across c a b u v); auto. intros Ha. now apply (Hdisjoint v).
    - apply (edge_across c b a v u); auto. intros w. rewrite Hcover. tauto.
  Qed.

  Lemma component_has_split c :
    In c components -> exists u b, In (u :: nil, b) (splits c) /\ NoDup b.
  Proof.
    intros Hc. pose proof (component_NoDup _ _ c Hc) as Hdistinct.
    apply components_spec in Hc as [Hlength _].
    destruct c as [|u [|v c]]; simpl in Hlength; try lia.
    exists u, (v :: c). split; [apply split_off_first | now inversion Hdistinct].
  Qed.

  Lemma component_kappa_positive c : In c components -> 0 < component_kappa adjacent c.
  Proof.
    intros Hc. destruct (component_has_split c Hc) as (u & rest & Hsplit & _).
    unfold component_kappa. set (weaker := fun '(a, b) => _).
    pose proof (list_min_in _ _ (in_map weaker _ _ Hsplit)) as Hleast.
    apply in_map_iff in Hleast as ([a b] & <- & Hleast).
    now apply (split_positive c).
  Qed.

  Lemma kappa_le_max_kappa : kappa <= max_kappa.
  Proof.
    apply list_max_le, Forall_forall. intros k (c & <- & [Hc _]%filter_In)%in_map_iff.
    now apply list_max_ge, in_map.
  Qed.

  Lemma cycle_kappa : has_cycle n adjacent -> 0 < kappa.
  Proof.
    intros [c Hc]%component_iff_cycle.
    assert (Hsize : 0 < list_max (map (@length nat) components)).
    { pose proof (list_max_ge _ _ (in_map (@length nat) _ _ Hc)).
      apply components_spec in Hc. lia. }
    apply list_max_in, in_map_iff in Hsize as (largest & Hsize & Hlargest).
    eapply Nat.lt_le_trans; [apply component_kappa_positive, Hlargest|].
    apply list_max_ge, in_map, filter_In. now rewrite Nat.eqb_eq.
  Qed.

  Lemma max_kappa_cycle : 0 < max_kappa -> has_cycle n adjacent.
  Proof. intros (c & _ & Hc)%list_max_in%in_map_iff. apply component_iff_cycle. eauto. Qed.

  Lemma kappa_iff_cycle : 0 < kappa <-> has_cycle n adjacent.
  Proof.
    split; [|apply cycle_kappa]. intros Hkappa. apply max_kappa_cycle.
    pose proof kappa_le_max_kappa. lia.
  Qed.

  Lemma max_kappa_iff_cycle : 0 < max_kappa <-> has_cycle n adjacent.
  Proof.
    split; [apply max_kappa_cycle|]. intros Hkappa%cycle_kappa. pose proof kappa_le_max_kappa. lia.
  Qed.
End Cuts.

define root view entity V provider contract transactional_query as projection on W
  redefine association _A[0..1: b = 1] as _B redirected to X
  { key a, _T.b as c : localized, virtual d : abap.char(1), _C : redirected to composition child Y,
    _P : redirected to parent Z }

define view entity V as select from t association to u as _A on a = _A.a association [0..*] to u as _B on a = _B.a with default filter b = 1
  association of exact one to many u as _C on $projection.a = _C.a association to one u as _D on a = _D.a
  association to parent p as _P on a = _P.a composition [1..*] of c as _E composition of many d as _F
  { _A[1: inner where b = 'x'].c, _B[*: left outer].c as d, _C( p: 1 )[to one: b = 1].c as e, _E }

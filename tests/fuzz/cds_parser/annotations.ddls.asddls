@A.b: { c: [ { d: #X, e: [ 'it''s', 'it\'s' ] }, { f: -1.5e3 } ], g.h: #( 'a' ), i: #(a), j, k: [] }
  @Flag @Other: true
  define view V with parameters @A: null p : abap.dec(10,2) @<B: #C as select from t { @A key a @<B.c: 1 }

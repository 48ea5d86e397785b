define view entity V as select from t left outer many to exact one join u on t.a = u.a right outer join (v cross join w) on 1 = 1
  inner to one join x( p: 1, q: $session.client ) as y join z on y.a = z.a on t.a = y.a { t.a }

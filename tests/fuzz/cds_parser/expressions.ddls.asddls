define view entity V as select from t { case a when 1 then -b else null end as c, case when not (a = 1 or (b + 1) * 2 != 3) then 1 end as d,
  cast( a as spras preserving type ) as e, abap.dats'20250101' as f, avg( distinct a as abap.dec(9,2) ) as g,
  f( a => #FAIL ) as h, colour.#red as i, $extension.* }
  where a not between 1 and 2 and b is not initial and c is null having count(*) > 1

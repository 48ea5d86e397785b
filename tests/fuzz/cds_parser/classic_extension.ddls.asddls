extend view V with X association to u as _U on a = _U.a { _U.b } group by b union all { c }

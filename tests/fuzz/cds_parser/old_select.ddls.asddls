define view V (x, y) as select distinct a, max(b) from t u where a > :p group by a

define view entity V as select from t { a } union all ( select from u { a } except select from w { a } )

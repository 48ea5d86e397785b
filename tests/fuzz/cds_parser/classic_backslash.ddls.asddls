define view V as select from t { a } where a like '\_%' escape '\'

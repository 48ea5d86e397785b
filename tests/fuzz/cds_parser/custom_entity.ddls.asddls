define custom entity C with parameters p : spras { a : t; _B : association to B on a = _B.a; }

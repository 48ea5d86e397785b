extend view entity V with { t.b }

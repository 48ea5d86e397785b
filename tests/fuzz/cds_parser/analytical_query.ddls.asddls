define transient view entity V provider contract analytical_query as projection on W { a }

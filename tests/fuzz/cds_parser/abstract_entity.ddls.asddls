define root abstract entity A { key a : abap.int4; _B : composition [0..*] of B; }

extend custom entity C with { b : abap.int4; }

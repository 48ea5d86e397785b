define table function F returns { a : abap.clnt; } implemented by method c=>m;

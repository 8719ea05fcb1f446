% The boxes of one label that hold the most rows, while sharing none and letting no other row in.
%
%   barred(R).            a row that stays out of every box. It has `needs`, but is no `row`.
#defined barred/1.

:- box(B), barred(R), reach(B,S,V) : needs(R,S,V).
:- row(R,_,_), 2 { in(B,R) : box(B) }.

:~ row(R,_,N), not covered(R). [N,R]

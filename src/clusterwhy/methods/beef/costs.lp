% Each box takes its most frequent label, and three counts are minimised.
%
%   priority(Count,P).    overlap, impurity or exclusion, the highest P being minimised first

class(L) :- row(_,L,_).
1 { label(B,L) : class(L) } 1 :- box(B).
:- label(B,L), class(M), M != L, #sum { N,R : in(B,R), row(R,L,N); -N,R : in(B,R), row(R,M,N) } <= 0.

impure(R) :- in(B,R), row(R,L,_), not label(B,L).

:~ in(A,R), in(B,R), A < B, row(R,_,N), priority(overlap,P). [N@P,R,A,B]
:~ impure(R), row(R,_,N), priority(impurity,P). [N@P,R]
:~ row(R,_,N), not covered(R), priority(exclusion,P). [N@P,R]

% A count that cannot arise still has its place in the order.
:~ priority(_,P). [0@P]

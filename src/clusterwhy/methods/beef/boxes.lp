% Boxes, and the rows inside them. Load it with costs.lp or pure.lp, and facts that are all integers:
%
%   box(B).               the boxes, from 1
%   width(N).             how many columns each box uses
%   column(C).            a column that may be used
%   fixed(C).             one that must be
%   shared.               all boxes use the same columns
%   side(S,C).            a way to bound column C: from above, from below, or by leaving out a category or missing values
%   step(S,V,W).          W is the level after V on side S, the first V being 0
%   value(S,V,T,W).       one value of a column of numbers is at level V of side S and level W of side T
%   row(R,L,N).           R, counted from 0, stands for N equal rows with label L
%   needs(R,S,V).         R lies only in boxes that reach level V of side S
%   owner(B).             B belongs to one cluster, and may end only where a `stop` says
%   stop(B,S,V).
#defined fixed/1. #defined shared/0. #defined value/4. #defined owner/1. #defined stop/3.

N { uses(B,C) : column(C) } N :- box(B), width(N).
:- box(B), fixed(C), not uses(B,C).
:- shared, box(B), uses(1,C), not uses(B,C).

% An order encoding: to reach a level is to reach all those below it.
{ reach(B,S,W) } :- box(B), step(S,_,W).
:- reach(B,S,W), step(S,V,W), V > 0, not reach(B,S,V).
:- box(B), side(S,C), step(S,_,W), not uses(B,C), not reach(B,S,W).

% An interval takes in two values or more.
:- value(S,V,T,W), reach(B,S,V), reach(B,T,W), not reach(B,S,V+1), not reach(B,T,W+1).
:- owner(B), uses(B,C), side(S,C), value(S,_,_,_), reach(B,S,V), not reach(B,S,V+1), not stop(B,S,V).
:- owner(B), uses(B,C), side(T,C), value(_,_,T,_), reach(B,T,W), not reach(B,T,W+1), not stop(B,T,W).

in(B,R) :- box(B), row(R,_,_), reach(B,S,V) : needs(R,S,V).
covered(R) :- in(_,R).
:- box(B), not in(B,_).

% Boxes that could swap places come in the order of their first rows.
begun(B,R) :- in(B,R).
begun(B,R+1) :- begun(B,R), row(R+1,_,_).
:- in(B+1,R), box(B), not owner(B), not begun(B,R).

#show in/2. #show uses/2.

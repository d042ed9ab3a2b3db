// The unit square, in quadrilaterals that shrink towards the walls: the lid's corners are singular.

cells = 15; // Along a side. An odd count keeps the centre lines off the faces.

Point(1) = {0, 0, 0};
Point(2) = {1, 0, 0};
Point(3) = {1, 1, 0};
Point(4) = {0, 1, 0};
For k In {1:4}
  Line(k) = {k, k % 4 + 1};
EndFor
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};
Transfinite Curve{1:4} = cells + 1 Using Bump 0.05;
Transfinite Surface{1};
Recombine Surface{1};

Physical Curve("lid") = {3};
Physical Curve("walls") = {1, 2, 4};
Physical Surface("fluid") = {1};

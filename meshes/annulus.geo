// The ring between circles of radius 1 and 2, in curved quadrilaterals.

quarter = 4; // Cells in a quarter of a ring.
rings = 3;

// In quarters: 1x is on the inner circle, 2x on the outer one, and 3x runs between them.
Point(1) = {0, 0, 0};
For k In {0:3}
  Point(10 + k) = {Cos(k * Pi / 2), Sin(k * Pi / 2), 0};
  Point(20 + k) = {2 * Cos(k * Pi / 2), 2 * Sin(k * Pi / 2), 0};
  Line(30 + k) = {10 + k, 20 + k};
EndFor
For k In {0:3}
  next = (k + 1) % 4;
  Circle(10 + k) = {10 + k, 1, 10 + next};
  Circle(20 + k) = {20 + k, 1, 20 + next};
  Curve Loop(10 + k) = {30 + k, 20 + k, -(30 + next), -(10 + k)};
  Plane Surface(10 + k) = {10 + k};
EndFor
Transfinite Curve{10:13, 20:23} = quarter + 1;
Transfinite Curve{30:33} = rings + 1;
Transfinite Surface{10:13};
Recombine Surface{10:13};

Physical Curve("inner") = {10:13};
Physical Curve("outer") = {20:23};
Physical Surface("fluid") = {10:13};

Mesh.ElementOrder = 4;

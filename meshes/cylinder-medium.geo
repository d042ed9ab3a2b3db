// A cylinder of diameter 1 at the origin, in the box [-20, 40] x [-20, 20].
// Rings of curved quadrilaterals hold the boundary layer.

rim = 1;     // The outer radius of the rings.
rings = 3;
quarter = 4; // Cells in a quarter of a ring.

Point(1) = {-20, -20, 0};
Point(2) = {40, -20, 0};
Point(3) = {40, 20, 0};
Point(4) = {-20, 20, 0};
For k In {1:4}
  Line(k) = {k, k % 4 + 1};
EndFor

// The rings, in quarters: 1x is on the wall, 2x on the rim, and 3x runs between them.
Point(5) = {0, 0, 0};
For k In {0:3}
  Point(10 + k) = {0.5 * Cos(k * Pi / 2), 0.5 * Sin(k * Pi / 2), 0};
  Point(20 + k) = {rim * Cos(k * Pi / 2), rim * Sin(k * Pi / 2), 0};
  Line(30 + k) = {10 + k, 20 + k};
EndFor
For k In {0:3}
  next = (k + 1) % 4;
  Circle(10 + k) = {10 + k, 5, 10 + next};
  Circle(20 + k) = {20 + k, 5, 20 + next};
  Curve Loop(10 + k) = {30 + k, 20 + k, -(30 + next), -(10 + k)};
  Plane Surface(10 + k) = {10 + k};
EndFor
Transfinite Curve{10:13, 20:23} = quarter + 1;
Transfinite Curve{30:33} = rings + 1 Using Progression 1.6;
Transfinite Surface{10:13};
Recombine Surface{10:13};

// The triangles grow slowly along the wake, and fast beside it.
Curve Loop(1) = {1:4};
Curve Loop(2) = {20:23};
Plane Surface(1) = {1, 2};
Field[1] = MathEval;
Field[1].F = "0.45 + 0.13 * Abs(x) + 0.55 * Max(0, Sqrt(Min(x, 0)^2 + y^2) - 1.2 - 0.1 * Max(x, 0))";
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;

Physical Curve("wall") = {10:13};
Physical Curve("inlet") = {1, 3, 4};
Physical Curve("outlet") = {2};
Physical Surface("fluid") = {1, 10:13};

Mesh.ElementOrder = 2;

// The channel of the DFG benchmarks, [0, 2.2] x [0, 0.41], with a circle of diameter 0.1 at
// (0.2, 0.2). Two rings of quadrilaterals hold the boundary layer; triangles fill the rest.

DefineConstant[size = 0.065]; // Of the triangles in the near wake.
DefineConstant[quarter = 4];  // Cells in a quarter of a ring.
DefineConstant[rings = 2];
radius = 0.05;
rim = 0.08;

Point(1) = {0, 0, 0};
Point(2) = {2.2, 0, 0};
Point(3) = {2.2, 0.41, 0};
Point(4) = {0, 0.41, 0};
For k In {1:4}
  Line(k) = {k, k % 4 + 1};
EndFor

// The rings, in quarters: 1x is on the circle, 2x on the rim, and 3x runs between them.
Point(5) = {0.2, 0.2, 0};
For k In {0:3}
  Point(10 + k) = {0.2 + radius * Cos(k * Pi / 2), 0.2 + radius * Sin(k * Pi / 2), 0};
  Point(20 + k) = {0.2 + rim * Cos(k * Pi / 2), 0.2 + rim * Sin(k * Pi / 2), 0};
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
Transfinite Curve{30:33} = rings + 1 Using Progression 1.8;
Transfinite Surface{10:13};
Recombine Surface{10:13};

// The triangles grow away from the rim, and slowly down the channel.
Curve Loop(1) = {1:4};
Curve Loop(2) = {20:23};
Plane Surface(1) = {1, 2};
Field[1] = MathEval;
Field[1].F = Sprintf("%g * Min(0.1 + 5 * Sqrt((x - 0.2)^2 / 2 + (y - 0.2)^2), 1 + 1.2 * Max(x - 0.7, 0))", size);
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;

Physical Curve("cylinder") = {10:13};
Physical Curve("walls") = {1, 3};
Physical Curve("inlet") = {4};
Physical Curve("outlet") = {2};
Physical Surface("fluid") = {1, 10:13};

Mesh.ElementOrder = 4;

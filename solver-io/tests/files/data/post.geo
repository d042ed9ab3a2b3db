// A post of radius 0.4 at (1, 1) in the box [0, 3] x [0, 2]: quadrilaterals round it, triangles
// outside. scripts/make_test_meshes.py saves it in the forms that the tests read.

Point(1) = {0, 0, 0, 2};
Point(2) = {3, 0, 0, 2};
Point(3) = {3, 2, 0, 2};
Point(4) = {0, 2, 0, 2};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {4, 3};
Line(4) = {4, 1};

Point(5) = {1, 1, 0};
For k In {0:3}
  Point(10 + k) = {1 + 0.4 * Cos(k * Pi / 2), 1 + 0.4 * Sin(k * Pi / 2), 0};
  Point(20 + k) = {1 + 0.7 * Cos(k * Pi / 2), 1 + 0.7 * Sin(k * Pi / 2), 0};
  Line(30 + k) = {10 + k, 20 + k};
EndFor
For k In {0:3}
  next = (k + 1) % 4;
  Circle(10 + k) = {10 + k, 5, 10 + next};
  Circle(20 + k) = {20 + k, 5, 20 + next};
  Curve Loop(10 + k) = {30 + k, 20 + k, -(30 + next), -(10 + k)};
  Plane Surface(10 + k) = {10 + k};
EndFor
Curve Loop(1) = {1, 2, -3, 4};
Curve Loop(2) = {20:23};
Plane Surface(1) = {1, 2};

Transfinite Curve{1, 3} = 4;
Transfinite Curve{2, 4, 10:13, 20:23} = 3;
Transfinite Curve{30:33} = 2;
Transfinite Surface{10:13};
Recombine Surface{10:13};
Periodic Curve{3} = {1} Translate{0, 2, 0};

Physical Curve("inlet", 1) = {4};
Physical Curve("outlet", 2) = {2};
Physical Curve("bottom", 3) = {1};
Physical Curve("top", 4) = {3};
Physical Curve("post", 5) = {10:13};
Physical Surface("fluid", 6) = {1, 10:13};

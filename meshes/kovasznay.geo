// The rectangle [-0.5, 1] x [-0.5, 1.5], in triangles.

size = 0.25;

Point(1) = {-0.5, -0.5, 0, size};
Point(2) = {1, -0.5, 0, size};
Point(3) = {1, 1.5, 0, size};
Point(4) = {-0.5, 1.5, 0, size};
For k In {1:4}
  Line(k) = {k, k % 4 + 1};
EndFor
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

Physical Curve("sides") = {1:4};
Physical Surface("fluid") = {1};

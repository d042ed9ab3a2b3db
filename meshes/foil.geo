// A NACA 0012 of chord 1, from x = 0 to 1, in the box [-200, 200] x [-200, 200].
// The triangles are small all round it, where a manoeuvre leaves its vortices.

near = 0.12;  // The size of the triangles a third of a chord from it.
nose = 0.008;
tail = 0.003;

Point(1) = {-200, -200, 0};
Point(2) = {200, -200, 0};
Point(3) = {200, 200, 0};
Point(4) = {-200, 200, 0};
For k In {1:4}
  Line(k) = {k, k % 4 + 1};
EndFor

// The points run from the tail over the nose and back. The thickness is smooth in s, which is the root of x.
count = 100;
For k In {0:2 * count - 1}
  s = 1 - k / count;
  x = s^2;
  half = 0.6 * (0.2969 * Abs(s) - 0.1260 * x - 0.3516 * x^2 + 0.2843 * x^3 - 0.1036 * x^4);
  Point(10 + k) = {x, (k == 0) ? 0 : ((s < 0) ? -half : half), 0};
EndFor
Spline(5) = {10:10 + count};
Spline(6) = {10 + count:9 + 2 * count, 10};

Curve Loop(1) = {1:4};
Curve Loop(2) = {5, 6};
Plane Surface(1) = {1, 2};

// The distance from the chord, and the sizes that it and the two edges ask for.
d = "Sqrt((Max(0, Abs(x - 0.5) - 0.5))^2 + y^2)";
Field[1] = MathEval;
Field[1].F = Sprintf(StrCat("%g * (0.45 + 1.6 * ", d, ") + 0.55 * Max(0, ", d, " - 0.45)"), near);
Field[2] = MathEval;
Field[2].F = Sprintf("Min(%g + 0.25 * Sqrt(x^2 + y^2), %g + 0.4 * Sqrt((x - 1)^2 + y^2)) + 0.6 * Max(0, Sqrt(x^2 + y^2) - 2)", nose, tail);
Field[3] = Min;
Field[3].FieldsList = {1, 2};
Background Field = 3;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MeshSizeFromPoints = 0;

Physical Curve("wing") = {5, 6};
Physical Curve("stream") = {1, 3, 4};
Physical Curve("outlet") = {2};
Physical Surface("fluid") = {1};

Mesh.ElementOrder = 3;

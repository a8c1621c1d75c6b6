// One coordinate of a new centre. An empty cluster keeps the old one.
uniform sampler2DRect inputs[2];  // the sum, the count
uniform int truncates;
out float result;

void main() {
  float count = texelFetch(inputs[1], ivec2(0)).x;
  if (count == 0.0) discard;
  // OpenGL lets a float32 quotient be 2.5 units out, so that the mean of equal values would differ from them.
  result = float(double(texelFetch(inputs[0], ivec2(0)).x) / double(count));
  if (truncates != 0) result = trunc(result);
}

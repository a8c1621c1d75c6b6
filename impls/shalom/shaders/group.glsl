// 1 where this cluster's distance is the least. A tie counts for the lowest index alone, and padding for nothing.
uniform sampler2DRect inputs[2];  // the cluster's distances, the minimum
uniform int cluster;
uniform int side;
uniform int points;
out float result;

void main() {
  ivec2 at = ivec2(gl_FragCoord.xy);
  bool wins = texelFetch(inputs[1], at).xy == vec2(texelFetch(inputs[0], at).x, float(cluster));
  result = wins && at.y * side + at.x < points ? 1.0 : 0.0;
}
